package method

import (
	"github.com/nestling/nestling/sampler/active"
	"github.com/nestling/nestling/sampler/classic"
	"github.com/nestling/nestling/sampler/explore"
	"github.com/nestling/nestling/sampler/modesearch"
	"github.com/nestling/nestling/sampler/nested"
	"github.com/nestling/nestling/sampler/warm"
)

// The pipeline finds an explorer's optional methods at run time, so a changed signature would otherwise pass unnoticed.

var _ interface {
	explore.Explorer
	explore.Reporter
	explore.Pacer
	explore.Forecaster
	explore.Reconsiderer
} = (*active.Learner)(nil)

var _ interface {
	explore.Explorer
	explore.Refiner
	explore.Reporter
	explore.Forecaster
	explore.Reconsiderer
} = (*classic.Run)(nil)

var _ interface {
	explore.Explorer
	explore.Investigator
	explore.Reporter
	explore.Pacer
	explore.Forecaster
	explore.Reconsiderer
} = (*nested.Explorer)(nil)

var _ interface {
	explore.Explorer
	explore.Refiner
	explore.Investigator
	explore.Reporter
	explore.Pacer
	explore.Forecaster
	explore.Reconsiderer
} = (*modesearch.AfterNested)(nil)

var _ interface {
	explore.Explorer
	explore.Reporter
	explore.Forecaster
	explore.Reconsiderer
} = (*warm.Run)(nil)
