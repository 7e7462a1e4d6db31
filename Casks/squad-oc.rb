# TEMPLATE: no release exists yet. `scripts/release manifests` fills this in.
cask "squad-oc" do
  arch arm: "arm64", intel: "amd64"
  os macos: "darwin", linux: "linux"

  version "VERSION"
  sha256 arm:          "SHA256",
         intel:        "SHA256",
         arm64_linux:  "SHA256",
         x86_64_linux: "SHA256"

  url "https://github.com/OWNER/NAME/releases/download/v#{version}/squad-oc_#{version}_#{os}_#{arch}.tar.gz"
  name "squad-oc"
  desc "Lasting team of AI agents for a repository, on OpenCode"
  homepage "https://github.com/OWNER/NAME"

  binary "squad-oc"
  manpage "man/squad-oc.1"
  bash_completion "completions/squad-oc.bash"
  fish_completion "completions/squad-oc.fish"
  zsh_completion "completions/squad-oc.zsh"

  caveats <<~TEXT
    squad-oc is not notarized. If macOS refuses to open it, allow it under
    System Settings > Privacy & Security.
  TEXT
end
