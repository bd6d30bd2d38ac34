package table

import _ "github.com/nestling/nestling/internal/fixedseed"
