//go:build !linux && !darwin

package conn

func fileID(string) string { return "" }
