package nestling

import (
	"context"
	"errors"
	"fmt"

	pb "github.com/nestling/nestling/proto/nestling/v1"
)

// Prediction is what an emulator expects at one point. Where the likelihood is
// excluded or was too low to learn, LogLike is -Inf and the rest is NaN.
type Prediction struct {
	LogLike, SD float64
	Gradient    []float64 // Of LogLike, by each of the point's values.
	Derived     map[string]float64
}

// PredictAt asks a run's emulator about points, each with a value for every named
// parameter. With no names, those are the run's sampled parameters in order.
func (c *Client) PredictAt(ctx context.Context, id string, names []string, points ...[]float64) ([]Prediction, error) {
	request := &pb.PredictRequest{Id: id, Parameters: names}
	for _, point := range points {
		if len(point) != len(points[0]) {
			return nil, fmt.Errorf("nestling: one point has %d values, and another %d", len(points[0]), len(point))
		}
		request.Points = append(request.Points, point...)
	}
	response, err := c.Predict(ctx, request)
	if err != nil {
		return nil, err
	}
	count, width, derived := len(points), len(response.Parameters), len(response.DerivedNames)
	if count > 0 && len(points[0]) != width {
		return nil, fmt.Errorf("nestling: a point has %d values, but the parameters are %q", len(points[0]), response.Parameters)
	}
	if len(response.LogLikes) != count || len(response.Sds) != count || len(response.Gradients) != count*width || len(response.Derived) != count*derived {
		return nil, errors.New("nestling: the service's predictions do not match the points")
	}
	predictions := make([]Prediction, count)
	for i := range predictions {
		predictions[i] = Prediction{response.LogLikes[i], response.Sds[i], response.Gradients[i*width:][:width:width], map[string]float64{}}
		for k, name := range response.DerivedNames {
			predictions[i].Derived[name] = response.Derived[i*derived+k]
		}
	}
	return predictions, nil
}
