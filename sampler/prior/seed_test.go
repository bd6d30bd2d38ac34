package prior

import _ "github.com/nestling/nestling/internal/fixedseed"
