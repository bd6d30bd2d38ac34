package server

import _ "github.com/nestling/nestling/internal/fixedseed"
