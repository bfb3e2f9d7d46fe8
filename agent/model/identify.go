package model

import "cmp"

// ProviderOf returns the name of the provider that a spec stands for, be it an alias or left to the
// configuration. Unlike [Registry.Open], it does not mind a missing key, address or model.
func (r *Registry) ProviderOf(spec Spec) (string, error) {
	p, _, err := r.lookup(r.inherit(spec))
	return p.name, err
}

// DefaultModel returns the model that a provider has when none is named, or "".
func (r *Registry) DefaultModel(provider string) string {
	p, spec, _ := r.lookup(Spec{Provider: provider}) // an unknown one has none
	return cmp.Or(spec.Model, p.model)
}
