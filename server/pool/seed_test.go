package pool

import _ "github.com/nestling/nestling/internal/fixedseed"
