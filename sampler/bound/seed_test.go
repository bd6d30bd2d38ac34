package bound

import _ "github.com/nestling/nestling/internal/fixedseed"
