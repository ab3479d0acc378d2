package setup

import (
	"errors"
	"fmt"
	"strings"

	"github.com/weir-sidecar/weir/integration/storm"
)

// ErrJarNeeded means that an uninstall keeps the jar, as the cluster still uses it.
var ErrJarNeeded = errors.New("the jar is kept")

// Uninstall is how far Weir can be taken out of a home now.
type Uninstall struct {
	Plan Plan
	// NeededBy are the topologies for which the jar is kept.
	NeededBy []string
	// Steps are what is left to the operator once the plan is applied.
	Steps []string
	// Unfinished is set if the cluster was asked, and the jar is kept. It wraps [ErrJarNeeded] if the cluster answered.
	Unfinished error
}

// PlanUninstall changes nothing yet. Its plan always restores storm.yaml. It removes the jar only if ask says that
// nothing needs it, since a topology that does not bring the jar along cannot start without it. ask may be nil.
func (h Home) PlanUninstall(jarOnly bool, ask func() (storm.Dependents, error)) (Uninstall, error) {
	const again = "Run this again, to remove the jar."
	plan, err := h.PlanUndo(jarOnly)
	if err != nil {
		return Uninstall{}, err
	}
	u := Uninstall{Plan: plan}
	var needs storm.Dependents
	var askErr error
	if plan.Jar == JarKept && ask != nil {
		needs, askErr = ask()
	}
	// With jarOnly this storm.yaml names nothing of Weir's, so a Nimbus that ships the probe does not need this copy.
	waitsForNimbus := needs.Supervisors || needs.Nimbus && !jarOnly
	if waitsForNimbus || plan.ChangesSettings() {
		u.Steps = []string{"Run this on each other Nimbus host.", restartNimbus}
	}
	switch {
	case plan.Jar == JarAbsent:
	case ask == nil:
		u.Steps = append(u.Steps,
			"Run this again with --nimbus or -c. It then removes the jar, or lists the topologies that still need it.")
	case askErr != nil:
		u.Steps = append(u.Steps, again+" Nimbus must answer for that.")
		u.Unfinished = fmt.Errorf("the jar is kept, as it is not known what needs it: %w", askErr)
	case len(needs.Topologies) > 0:
		u.NeededBy = needs.Topologies
		detach := fmt.Sprintf(`These topologies need the jar: %s. Use "weir detach" on each, or submit it again.`,
			strings.Join(u.NeededBy, ", "))
		u.Steps = append(u.Steps, detach, again)
		u.Unfinished = fmt.Errorf("%w, as topologies still need it", ErrJarNeeded)
	case waitsForNimbus:
		u.Steps = append(u.Steps, again)
		u.Unfinished = fmt.Errorf(
			"%w, as Nimbus still gives each new topology the probe, or runs Weir's scheduler", ErrJarNeeded)
	default:
		u.Plan.Jar = JarRemoved
		u.Steps = nil
	}
	return u, nil
}
