package packed

import _ "github.com/nestling/nestling/internal/fixedseed"
