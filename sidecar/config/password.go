package config

import "regexp"

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// password checks where one is to come from, and reports whether that is said at all.
func (v validator) password(parent, file, variable string) bool {
	if file != "" && variable != "" {
		v.Faultf(parent+".password_env", "keep one of password_file and password_env")
	} else if variable != "" && !variableName.MatchString(variable) {
		// Not quoted, as it may be the password itself.
		v.Faultf(parent+".password_env", "must be the name of an environment variable, without $, such as WEIR_PASSWORD")
	}
	return file+variable != ""
}
