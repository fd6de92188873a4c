#include "launcher/policy/secrets.h"

namespace agentpen {
namespace {

// clang-format off
constexpr std::string_view kSecretPaths[] = {
    // Keys, keyrings and password stores.
    "~/.ssh", "~/.gnupg", "~/.pki", "~/.password-store", "~/.local/share/keyrings",
    "~/.local/share/kwalletd", "~/.config/1Password", "~/.1password", "~/.config/op",
    "~/.config/Bitwarden", "~/.config/Bitwarden CLI", "~/.config/keepassxc", "~/.config/sops",
    "~/.config/age", "~/.local/share/mkcert", "~/.Xauthority", "~/.ICEauthority", "~/.env",
    // Code hosts and package registries.
    "~/.netrc", "~/.authinfo", "~/.git-credentials", "~/.gitconfig", "~/.config/git/config",
    "~/.config/git/credentials", "~/.config/gh", "~/.config/hub", "~/.config/glab-cli",
    "~/.config/github-copilot", "~/.subversion", "~/.npmrc", "~/.yarnrc", "~/.yarnrc.yml",
    "~/.bunfig.toml", "~/.config/pnpm", "~/.pypirc", "~/.pip", "~/.config/pip",
    "~/.config/pypoetry/auth.toml", "~/.local/share/uv/credentials", "~/.condarc",
    "~/.cargo/credentials", "~/.cargo/credentials.toml", "~/.gem/credentials",
    "~/.local/share/gem/credentials", "~/.bundle/config", "~/.m2/settings.xml",
    "~/.m2/settings-security.xml", "~/.gradle/gradle.properties", "~/.composer/auth.json",
    "~/.config/composer/auth.json", "~/.nuget/NuGet", "~/.config/nix",
    "~/.config/mise/config.toml", "~/.config/uv/uv.toml", "~/.config/go/env", "~/.cargo/config",
    "~/.cargo/config.toml", "~/.config/go/env", "~/.config/configstore", "~/.huggingface",
    // Clouds, clusters and databases.
    "~/.aws", "~/.azure", "~/.config/gcloud", "~/.gsutil", "~/.boto", "~/.s3cfg", "~/.oci",
    "~/.config/doctl", "~/.fly/config.yml", "~/.config/rclone", "~/.kube", "~/.docker",
    "~/.config/containers", "~/.config/helm", "~/.terraformrc", "~/.terraform.d", "~/.vault-token",
    "~/.pulumi/credentials.json", "~/.pgpass", "~/.my.cnf", "~/.mylogin.cnf", "~/.minikube",
    "~/.config/.wrangler", "~/.config/netlify", "~/.local/share/com.vercel.cli",
    // Agents that have no preset. A preset names its own state.
    "~/.continue", "~/.copilot", "~/.cursor", "~/.qwen", "~/.config/Claude", "~/.config/goose",
    "~/.local/share/goose", "~/.local/share/amp", "~/.config/zed",
    // Histories.
    "~/.bash_history", "~/.zsh_history", "~/.zhistory", "~/.histfile", "~/.history",
    "~/.sh_history", "~/.local/share/fish", "~/.local/share/atuin", "~/.config/nushell",
    "~/.python_history", "~/.node_repl_history", "~/.psql_history", "~/.mysql_history",
    "~/.sqlite_history", "~/.rediscli_history", "~/.lesshst", "~/.viminfo", "~/.local/state/nvim",
    "~/.irb_history", "~/.config/zsh/.zsh_history", "~/.local/state/zsh", "~/.local/state/bash",
    // Browsers, mail, chat and editors, which hold cookies and tokens.
    "~/.mozilla", "~/.config/mozilla", "~/.librewolf", "~/.zen", "~/.config/google-chrome",
    "~/.config/google-chrome-beta", "~/.config/chromium", "~/.config/BraveSoftware",
    "~/.config/microsoft-edge", "~/.config/vivaldi", "~/.config/opera", "~/.thunderbird",
    "~/.config/Slack", "~/.config/discord", "~/.config/Signal", "~/.config/Code",
    "~/.config/Cursor", "~/.config/JetBrains", "~/.var/app", "~/snap", "~/.cache",
    "~/.config/google-chrome-unstable", "~/.config/VSCodium", "~/.config/Code - OSS",
    "~/.vscode-server/data", "~/.msmtprc", "~/.mbsyncrc",
    // The system's own, which matter when the user is root.
    "/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/security/opasswd",
    "/etc/sudoers", "/etc/sudoers.d", "/etc/ssh", "/etc/ssl/private", "/etc/pki/tls/private",
    "/etc/letsencrypt", "/etc/krb5.keytab", "/etc/wireguard", "/etc/openvpn", "/etc/credstore",
    "/etc/NetworkManager/system-connections", "/etc/wpa_supplicant", "/etc/apt/auth.conf",
    "/etc/apt/auth.conf.d", "/etc/kubernetes", "/etc/rancher", "/var/backups", "/var/lib/docker",
    "/var/lib/sss", "/var/lib/systemd/coredump", "/var/crash", "/var/mail", "/var/spool",
    // Sockets that start programs, and Windows' files under WSL.
    "/nix/var/nix/daemon-socket", "/var/lib/lxd", "/var/lib/incus", "/var/snap", "/mnt/wslg",
    "/mnt/wsl", "/mnt/c/Users",
};

constexpr SecretVariable kSecretVariables[] = {
    {"XDG_RUNTIME_DIR"}, {"XAUTHORITY"}, {"GNUPGHOME"}, {"PASSWORD_STORE_DIR"},
    {"SOPS_AGE_KEY_FILE"}, {"NETRC"}, {"GIT_CONFIG_GLOBAL"}, {"GH_CONFIG_DIR"},
    {"NPM_CONFIG_USERCONFIG"}, {"PIP_CONFIG_FILE"}, {"CARGO_HOME", "credentials.toml"},
    {"AWS_SHARED_CREDENTIALS_FILE"}, {"AWS_CONFIG_FILE"}, {"AZURE_CONFIG_DIR"}, {"CLOUDSDK_CONFIG"},
    {"GOOGLE_APPLICATION_CREDENTIALS"}, {"KUBECONFIG"}, {"DOCKER_CONFIG"}, {"PGPASSFILE"},
    {"HISTFILE"}, {"ZDOTDIR", ".zsh_history"},
};
// clang-format on

}  // namespace

std::span<const std::string_view> secret_paths() { return kSecretPaths; }
std::span<const SecretVariable> secret_variables() { return kSecretVariables; }

}  // namespace agentpen
