package testdb

import (
	"errors"
	"syscall"
)

// On Windows, servers come only from SCHEMACTL_TEST_SERVERS.
const (
	canStartServers = false
	terminal        = "CONOUT$"
)

type account struct{}

func serverAccount() (account, error)            { return account{}, errors.ErrUnsupported }
func (account) give(string) error                { return errors.ErrUnsupported }
func (account) attributes() *syscall.SysProcAttr { return nil }
