package sidecar

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/weir-sidecar/weir/plugins"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/roster"
)

// filePoll is how often plugin_dir is looked at. A new file is taken once it has looked
// the same twice, so that it is whole.
const filePoll = time.Second

// planEdit turns the plan of the present lineup into that of the next. It may be called more than once.
type planEdit func(*roster.Plan, *roster.Lineup) error

// errOvertaken means that another swap has replaced the lineup from which this one was built.
var errOvertaken = errors.New("another change of the policies came first")

// swap builds the next lineup beside the loop, and switches to it between two cycles.
// Until then the old one decides, and if any step fails it goes on doing so.
func (s *Sidecar) swap(ctx context.Context, edit planEdit) (notes []string, err error) {
	return s.swapAll(ctx, []*Sidecar{s}, edit)
}

// swapAll switches all of the loops, or none. Swaps do not wait for each other while they start or stop
// policies, since one may hang. A swap that is overtaken builds again, with the policies that it has started.
func (c *common) swapAll(ctx context.Context, loops []*Sidecar, edit planEdit) (notes []string, err error) {
	var swaps []*pendingSwap
	for _, loop := range loops {
		swaps = append(swaps, &pendingSwap{loop: loop})
	}
	c.building.RLock()
	for err = errOvertaken; errors.Is(err, errOvertaken); {
		err = nil
		for _, swap := range swaps {
			if err == nil {
				err = swap.build(ctx, edit)
			}
		}
		if err == nil {
			err = c.commit(ctx, swaps)
		}
	}
	for _, swap := range swaps {
		swap.finish()
		notes = append(notes, swap.notes...)
	}
	c.building.RUnlock()
	if err != nil {
		return nil, err
	}
	c.pruneCopies(swaps[len(swaps)-1])
	return slices.Compact(notes), nil
}

// pendingSwap is one loop's way from one lineup to the next.
type pendingSwap struct {
	loop      *Sidecar
	old, next *roster.Lineup
	plan      roster.Plan
	notes     []string
	// tried is set once a plan was made, and switched once the loop runs it. inUse are the digests that it then needs.
	tried, switched bool
	inUse           map[string]bool
}

func (p *pendingSwap) build(ctx context.Context, edit planEdit) error {
	s := p.loop
	old := s.lineup.Load()
	if old.Choices == nil || s.gate.Load() == nil {
		return errStopped
	}
	alive := s.latest().Topologies
	p.plan = roster.Plan{Config: old.Config, Choices: maps.Clone(old.Choices), Alive: func(name string) bool {
		// In node scope, choices are the leader's to refuse.
		return alive[name].ID != "" && s.scope != plugins.NodeScope
	}}
	if err := edit(&p.plan, old); err != nil {
		return err
	}
	spare := p.next.Without(p.old)
	p.old, p.plan.Spare, p.tried = old, spare, true
	var err error
	p.next, err = s.library.Build(ctx, old, p.plan)
	if err == nil {
		spare.Discard(p.next)
		p.notes, err = s.library.HandOver(ctx, old, p.next)
	} else {
		spare.Discard(&roster.Lineup{})
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() == nil && len(old.Without(s.lineup.Load()).Runners()) > 0:
		// It may have asked a policy that another swap was retiring.
		return errOvertaken
	}
	return unworkable{err}
}

// commit does all that can fail before it switches the first loop.
func (c *common) commit(ctx context.Context, swaps []*pendingSwap) error {
	c.swapping.Lock()
	defer c.swapping.Unlock()
	if slices.ContainsFunc(swaps, func(p *pendingSwap) bool { return p.loop.lineup.Load() != p.old }) {
		return errOvertaken
	}
	access, err := c.gate.Load().next(&swaps[0].plan.Config)
	if err != nil {
		return err
	}
	for i, p := range swaps {
		s := p.loop
		p.inUse, err = inLoop(ctx, s, func(context.Context) (map[string]bool, error) {
			return s.switchTo(p.next, access, p.plan.Subject)
		})
		if errors.Is(err, errStopped) && i < len(swaps)-1 {
			// It no longer leads.
			continue
		}
		if err != nil {
			return err
		}
		p.switched, ctx = true, context.WithoutCancel(ctx)
		if c.peers != nil {
			c.peers.keepCopies(s.scope, p.inUse)
		}
	}
	return nil
}

// finish stops the policies of the lineup that has lost.
func (p *pendingSwap) finish() {
	s := p.loop
	if p.switched {
		s.metrics.Count(swapsFamily, "done")
		s.library.Retire(p.old, p.next)
		s.restIdlePolicies(p.next)
	} else if p.tried {
		s.metrics.Count(swapsFamily, "failed")
		p.next.Without(p.old).Discard(&roster.Lineup{})
	}
}

// pruneCopies removes the copies of policies that nothing needs after a swap. It leaves that to
// any swap that has come since, which may need a new one.
func (c *common) pruneCopies(p *pendingSwap) {
	if !c.building.TryLock() {
		return
	}
	defer c.building.Unlock()
	c.swapping.Lock()
	defer c.swapping.Unlock()
	if p.loop.lineup.Load() != p.next {
		return
	}
	inUse := p.inUse
	if c.peers != nil {
		inUse = c.peers.keepCopies(p.loop.scope, inUse)
	}
	if inUse != nil {
		p.loop.library.Prune(inUse)
	}
}

// switchTo returns the digests that are still of use. A choice that cannot be stored is not made.
func (s *Sidecar) switchTo(next *roster.Lineup, access *gate, subject string) (map[string]bool, error) {
	old := s.lineup.Load()
	if s.storeChoices(old, next, subject); subject != "" && !s.save() {
		s.storeChoices(next, old, subject)
		return nil, s.journalErr
	}
	s.config = next.Config
	s.lineup.Store(next)
	s.gate.Store(access)
	s.configureRecorder()
	// What each had before is stored with the next cycle, which spares the swap a second wait for the disk.
	for _, t := range s.look.subjects {
		// Commands work on this look until the next cycle, so all that comes from the entry is filled in again.
		s.assign(t)
		t.addIntent(&s.config, s.look.now)
		t.Limits.Priority, t.Limits.AdviseOnly = s.ceiling(t), t.entry.Mode != config.Apply
	}
	s.look.cluster.MostRestarting = s.config.RestartsAtOnce
	status := s.latest()
	status.Topologies = s.describeLook()
	s.publish(status)
	return s.digestsInUse(next), nil
}

// storeChoices has a leader store only what it changes. A choice that does not fit its own files
// may fit those of the next.
func (s *Sidecar) storeChoices(was, now *roster.Lineup, subject string) {
	for name, r := range s.journal.Records {
		if s.term == nil || name == subject || !reflect.DeepEqual(was.Choices[name], now.Choices[name]) {
			r.Choice = now.Choices[name]
		}
	}
}

// assign gives a topology its entry and its policies, and remembers which it had before.
func (s *Sidecar) assign(t *subject) {
	t.tenant = s.config.TenantOf(t.Name)
	if t.entry, t.managed = s.config.For(t.Name); !t.managed {
		t.cast, t.decision, t.also, t.shadows = roster.Cast{}, nil, nil, nil
		return
	}
	lineup := s.lineup.Load()
	t.entry.Goal = *cmp.Or(lineup.Choices[t.Name].Goal, &t.entry.Goal)
	if t.cast = lineup.For(t.Name, t.entry); s.scope == plugins.NodeScope {
		// Shadows run on the leader. The choice is kept here too, for a start without one.
		t.cast.Shadows, t.record.Choice = nil, lineup.Choices[t.Name]
	}
	if r := t.record; t.cast.Err == nil && !r.Policy.Equal(t.cast.Selection) {
		t.details = nil
		clear(t.refusals)
		if r.Previous, r.Policy = r.Policy, t.cast.Selection; r.Previous.Name != "" {
			t.log.Info("Its policy is now "+describeSelection(r.Policy)+".", "event", "policy", "reason", "swapped")
		}
	}
}

func describeSelection(s roster.Selection) string {
	if s.Digest == "" {
		return s.Name
	}
	return fmt.Sprintf("%s (%.12s)", s.Name, s.Digest)
}

// digestsInUse returns the copies that run or could be rolled back to, or nil if the journal cannot tell.
func (s *Sidecar) digestsInUse(lineup *roster.Lineup) map[string]bool {
	if s.journalErr != nil {
		return nil
	}
	used := map[string]bool{}
	for _, r := range lineup.Runners() {
		used[r.Digest] = true
	}
	for _, program := range lineup.Installed {
		used[program.Digest] = true
	}
	for _, r := range s.journal.Records {
		used[r.Policy.Digest], used[r.Previous.Digest] = true, true
	}
	return used
}

// watchFiles swaps a policy whose file has changed. One that is refused is tried again once it
// changes again, or anything else does.
func (s *Sidecar) watchFiles(ctx context.Context) {
	type attempt struct {
		stamp  string
		lineup *roster.Lineup
	}
	seen, refused := map[string]string{}, map[string]attempt{}
	for tick := time.Tick(filePoll); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		lineup := s.lineup.Load()
		changed := lineup.ChangedFiles()
		s.refusedFiles.Range(func(name, _ any) bool {
			if !slices.Contains(changed, name.(string)) {
				s.refusedFiles.Delete(name)
			}
			return true
		})
		for _, name := range changed {
			stamp, before := roster.Stamp(lineup.Config.PluginDir, name), seen[name]
			if seen[name] = stamp; stamp != before || refused[name] == (attempt{stamp, lineup}) {
				continue
			}
			notes, err := s.swap(ctx, func(plan *roster.Plan, _ *roster.Lineup) error {
				plan.Refresh = []string{name}
				return nil
			})
			if err == nil {
				s.log.Info(strings.TrimSpace("The new file of "+name+" was taken. "+strings.Join(notes, " ")), "event", "policy", "reason", "file_taken")
			} else if ctx.Err() == nil {
				refused[name] = attempt{stamp, lineup}
				s.refusedFiles.Store(name, err.Error())
				s.log.Error("The new file of "+name+" is not used: "+err.Error(), "event", "policy", "reason", "file_refused")
			}
		}
	}
}
