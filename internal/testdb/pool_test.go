package testdb

import "testing"

func TestPoolSharesASessionBetweenClients(t *testing.T) {
	address := Pooled(t, First(t, Postgres).Database(t), "default_pool_size = 1")
	if _, err := SQL(t, address).Exec("SET work_mem = '77kB'"); err != nil {
		t.Fatal(err)
	}
	var setting string
	if err := SQL(t, address).QueryRow("SELECT current_setting($1)", "work_mem").Scan(&setting); err != nil || setting != "77kB" {
		t.Errorf("the next client has %q, %v", setting, err)
	}
}
