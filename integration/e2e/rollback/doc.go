// Package rollback tests that harmful changes are refused or rolled back, on Storm's own timers and Weir's defaults.
package rollback
