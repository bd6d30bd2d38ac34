package server

// WaitsForSpace reports whether a full disk holds the run up. It may be called
// from any goroutine at any time.
func (d *Driver) WaitsForSpace() bool { return d.store.WaitsForSpace() }
