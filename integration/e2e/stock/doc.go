// Package stock tests set-up and removal on a cluster of its own, which begins without Weir.
package stock
