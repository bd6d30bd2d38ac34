package emulator

import _ "github.com/nestling/nestling/internal/fixedseed"
