package report

import _ "github.com/nestling/nestling/internal/fixedseed"
