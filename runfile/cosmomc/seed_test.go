package cosmomc

import _ "github.com/nestling/nestling/internal/fixedseed"
