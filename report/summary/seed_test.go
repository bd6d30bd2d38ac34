package summary

import _ "github.com/nestling/nestling/internal/fixedseed"
