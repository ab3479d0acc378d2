package zookeeper

import "context"

// EditShared implements [coordinator.SharedEditor]. It takes no part in the election, and creates no node.
func (c *Coordinator) EditShared(ctx context.Context, edit func([]byte) ([]byte, error)) ([]byte, error) {
	s, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	defer s.end(nil)
	return s.EditShared(ctx, edit)
}
