// Package stored holds only tests. They give the command the files that earlier
// releases wrote, from the top-level testdata folder, and judge what it does
// with them by the engine's own dump and driver.
package stored
