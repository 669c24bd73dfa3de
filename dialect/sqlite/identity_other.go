//go:build !linux && !darwin

package sqlite

func fileID(string) string { return "" }
