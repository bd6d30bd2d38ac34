package program

import _ "github.com/nestling/nestling/internal/fixedseed"
