// Package hosts tests Weir on clusters of several hosts, on secured ones, and on other versions of
// Storm. Each test boots its own, in a network that leads nowhere.
package hosts
