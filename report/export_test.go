package report

// Source lets tests reach the plots and chains without files.
var Source = Run.source
