package lineproto

import _ "github.com/nestling/nestling/internal/fixedseed"
