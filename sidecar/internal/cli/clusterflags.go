package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weir-sidecar/weir/plugins/engine"
	"github.com/weir-sidecar/weir/sidecar/config"
	"github.com/weir-sidecar/weir/sidecar/internal/wiring"
)

// locatingDriver is a driver whose cluster can be named by flags.
type locatingDriver interface {
	engine.Driver
	engine.Locator
}

func locatingDrivers(parts wiring.Parts) (drivers []locatingDriver) {
	for _, driver := range parts.Drivers {
		if locating, ok := driver.(locatingDriver); ok {
			drivers = append(drivers, locating)
		}
	}
	return drivers
}

// clusterUsage lists the flags that choose an engine, as in "--nimbus HOST:PORT | --tracker URL".
func clusterUsage(parts wiring.Parts) string {
	var choices []string
	for _, driver := range locatingDrivers(parts) {
		flag := driver.Flags()[0]
		_, rest, _ := strings.Cut(flag.Usage, "`")
		placeholder, _, _ := strings.Cut(rest, "`")
		choices = append(choices, "--"+flag.Name+" "+placeholder)
	}
	return strings.Join(choices, " | ")
}

// addClusterFlags is for commands that read a cluster once. After the flags are parsed, the function that
// it returns gives a configuration with only the engine and Kafka.
func addClusterFlags(parts wiring.Parts, cmd *cobra.Command) func() (config.Config, error) {
	flags := cmd.Flags()
	var choices []string
	for _, driver := range locatingDrivers(parts) {
		choices = append(choices, driver.Flags()[0].Name)
		for _, flag := range driver.Flags() {
			if flag.List {
				flags.StringSlice(flag.Name, nil, flag.Usage)
			} else {
				flags.String(flag.Name, "", flag.Usage)
			}
		}
	}
	path := flags.StringP("config", "c", "",
		"a sidecar's configuration `FILE`, for the way to a secured cluster and to Kafka")
	choices = append(choices, "config")
	cmd.MarkFlagsOneRequired(choices...)
	cmd.MarkFlagsMutuallyExclusive(choices...)
	return func() (config.Config, error) {
		c, err := clusterFromFlags(parts, flags, *path)
		if err != nil {
			return c, usageError{err}
		}
		return c, nil
	}
}

func clusterFromFlags(parts wiring.Parts, flags *pflag.FlagSet, path string) (config.Config, error) {
	var chosen locatingDriver
	for _, driver := range locatingDrivers(parts) {
		own := driver.Flags()
		if flags.Changed(own[0].Name) {
			chosen = driver
			continue
		}
		for _, flag := range own[1:] {
			if flags.Changed(flag.Name) {
				return config.Config{}, fmt.Errorf("--%s goes with --%s", flag.Name, own[0].Name)
			}
		}
	}
	if chosen == nil {
		return clusterFromFile(parts, path)
	}
	values := map[string][]string{}
	for _, flag := range chosen.Flags() {
		value := flags.Lookup(flag.Name).Value
		if list, ok := value.(pflag.SliceValue); ok {
			values[flag.Name] = list.GetSlice()
		} else {
			values[flag.Name] = []string{value.String()}
		}
	}
	return locateCluster(chosen, values)
}

func locateCluster(driver locatingDriver, values map[string][]string) (config.Config, error) {
	located, err := driver.Locate(values)
	c := config.Default()
	c.Engine = config.Engine{Name: driver.Name(), Config: located}
	return c, err
}

func clusterFromFile(parts wiring.Parts, path string) (config.Config, error) {
	given, err := parts.Load(path)
	if err != nil {
		return config.Config{}, err
	}
	if given.Engine.Traits().Simulated {
		var keys []string
		for _, driver := range locatingDrivers(parts) {
			keys = append(keys, "engine."+driver.Name())
		}
		return config.Config{}, fmt.Errorf("%s has no %s", path, strings.Join(keys, " or "))
	}
	return wiring.AccessOnly(*given), nil
}
