"""Configs as people keep them."""

SECRET = "CANARY-of-another-server"
CONFIGS = {
    "codex": {
        ".codex/config.toml": f"""# Mine
web_search = 'live'  # for the news

[mcp_servers.mine]
command = "true"
enabled = false
env = {{ TOKEN = "{SECRET}" }}

# How it looks
[tui]
animations = false
"""
    },
    "opencode": {
        ".config/opencode/opencode.jsonc": f"""{{
  // Mine
  "$schema": "https://opencode.ai/config.json",
  "mcp": {{
    "mine": {{"type": "local", "command": ["true"], "enabled": false, "environment": {{"T": "{SECRET}"}}}},
    // "old": {{"type": "local", "command": ["C:\\\\xampp"]}},
  }},
  "permission": {{"webfetch": "allow" /* for now */, "*": "allow"}}
}}
"""
    },
    "claude": {
        ".claude.json": f'{{"mcpServers":{{"mine":{{"command":"true","env":{{"T":"{SECRET}"}}}}}}}}',
        ".claude/settings.json": '{\n\t"permissions": {\n\t\t"deny": [\n\t\t\t"WebFetch"\n\t\t]\n\t}\n}\n',
    },
    "claude-desktop": {".config/Claude/claude_desktop_config.json": '{ "globalShortcut": "Ctrl+Space" }'},
}


def plant(bag, files):
    for name, text in files.items():
        (bag.home / name).parent.mkdir(parents=True, exist_ok=True)
        (bag.home / name).write_bytes(text.encode())
    return [bag.home / name for name in files]


def tree(folder):
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mode) for path in folder.rglob("*")}
