package metrics

import _ "github.com/nestling/nestling/internal/fixedseed"
