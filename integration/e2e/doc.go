// Package e2e tests the product as a whole. The tests that share a real Storm
// cluster need the build tag "cluster"; those that also need "slow" belong to
// "make test-full".
package e2e
