//go:build !cgo

package kafka

import "context"

var dial func(settings) (brokers, error)

func produce(context.Context, Load) (Produced, error) { return Produced{}, errNoCgo }
