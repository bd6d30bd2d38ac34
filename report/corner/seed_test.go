package corner

import _ "github.com/nestling/nestling/internal/fixedseed"
