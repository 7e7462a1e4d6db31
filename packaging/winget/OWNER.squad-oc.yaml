# TEMPLATE: no release exists yet. `scripts/release manifests` fills this in.
PackageIdentifier: OWNER.squad-oc
PackageVersion: VERSION
DefaultLocale: en-US
ManifestType: version
ManifestVersion: 1.10.0
