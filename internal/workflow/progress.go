package workflow

// Progress is how far each release has come.
type Progress struct{}

// Work is one Map iteration's item.
type Work struct{}
