package setup

const restartNimbus = "Restart each Nimbus, the leader last. Supervisors need no restart, and topologies keep running."

// StepsAfterInstall lists what is left to the operator once the plan is applied.
func StepsAfterInstall(plan Plan, jarOnly bool) []string {
	const otherNimbuses = "Run this on each other Nimbus host. Supervisors need nothing."
	switch {
	case plan.IsEmpty():
		return nil
	case plan.Jar == JarReplaced && !plan.ChangesSettings():
		return []string{otherNimbuses, restartNimbus, "Topologies get the new probe when they are next submitted."}
	case jarOnly:
		return []string{"Name the jar in each Nimbus's storm.yaml, or run this without --jar-only.", restartNimbus}
	}
	return []string{
		otherNimbuses, restartNimbus,
		`Start a sidecar beside each supervisor: "weir init" writes a configuration, and "weir doctor" checks it all.`,
		`Topologies get the probe as they are submitted. "weir attach" gives it to those that already run.`,
	}
}
