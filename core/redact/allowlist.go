package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

const standardChannels = `bluebubbles discord feishu googlechat imessage irc line matrix mattermost msteams nextcloud-talk
	nostr qqbot signal slack sms synology-chat telegram tlon tui twitch webchat whatsapp zalo zalouser`

const workspaceFiles = `AGENTS.md SOUL.md TOOLS.md IDENTITY.md USER.md HEARTBEAT.md BOOTSTRAP.md BOOT.md MEMORY.md SKILL.md
	CLAUDE.md memory.md`

// allowedNames are the names that OpenClaw, its runtimes and the providers define, which reveal nothing about a
// user.
var allowedNames = map[NameKind]string{
	GatewayName: `default dev openclaw`,
	AgentName:   `main dev claude-code codex`,
	KeyPart: standardChannels + ` main global cron run subagent heartbeat hook acp direct dm group channel thread topic
		slash default dashboard explicit openai`,
	ChannelName: standardChannels + ` cron heartbeat`,
	FileName:    workspaceFiles,
	PathName: workspaceFiles + ` .openclaw .env openclaw.json clawdbot.json models.json catalog.json sessions sessions.json
		openclaw.sqlite openclaw-agent.sqlite cache-trace.jsonl config.yaml codex-home archived_sessions projects
		session-sqlite-import-archive`,
	ProviderName: `amazon-bedrock anthropic anthropic-vertex azure-openai azure-openai-responses cerebras chutes claude-cli
		cloudflare-ai-gateway codex codex-cli copilot-proxy deepinfra deepseek fireworks github-copilot google
		google-antigravity google-gemini-cli google-vertex groq huggingface kilocode kimi kimi-coding litellm lmstudio
		microsoft-foundry minimax minimax-portal mistral moonshot nvidia ollama openai openai-codex opencode opencode-go
		openrouter qwen qwen-portal sglang together venice vercel-ai-gateway vllm xai zai`,
	ToolName: `agents_list agents_wait apply_patch ask_user automations browser canvas code_execution computer
		conversations_list conversations_send conversations_turn create_goal cron dashboard dismiss_task edit exec gateway
		get_goal github_identity_status github_publish heartbeat_respond image image_generate ls memory_get memory_search
		message mobile_ui music_generate nodes openclaw pdf plugins portal process progress_card read screen secrets
		session_status sessions sessions_history sessions_list sessions_search sessions_send sessions_spawn sessions_yield
		show_widget skill_workshop subagents suggest_task terminal theme tool_call tool_describe tool_search tts update_goal
		update_plan video_generate view_image web_fetch web_search write x_search bash shell exec_command write_stdin
		spawn_agent wait_agent Agent Bash Edit Glob Grep NotebookEdit Read Skill Task TodoWrite ToolSearch WebFetch
		WebSearch Write`,
	ValueName: `none short long off minimal low medium high xhigh max adaptive true false codex claude-code cli ollama anthropic-messages
		azure-openai-responses bedrock-converse-stream github-copilot google-gemini-cli google-generative-ai google-vertex
		openai-chatgpt-responses openai-codex-responses openai-completions openai-responses`,
}

// modelWords are the words of which an allowed model name consists, besides versions, sizes and dates.
const modelWords = `air amazon anthropic apac astra auto chat claude code codex coder deepseek eu exp fable fast flash free
	gemini gemma glm global google gpt grok haiku instruct kimi large latest lite llama luna max medium meta mini minimax
	mistral mistralai moonshotai mythos nano nova openai openrouter opus oss plus preview pro qwen reasoner small sol sonnet
	spark terra thinking turbo us`

var (
	releasePattern      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\d{1,4}\.\d{1,3}\.\d{1,3}(-(beta\.)?\d{1,2})?$`) })
	modelTokenPattern   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[^-./:@\[\]]+`) })
	modelVersionPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([akmorv]?\d{1,4}[bkmo]?|20\d{6})$`) })
)

func containsWord(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

func (k NameKind) isAllowed(name string) bool {
	if k == ValueName && releasePattern().MatchString(name) {
		return true
	}
	if k != ModelName {
		return strings.Contains(allowedNames[k], name) && containsWord(allowedNames[k], name)
	}
	tokens := modelTokenPattern().FindAllString(strings.ToLower(name), -1)
	for i, token := range tokens {
		word := strings.TrimRight(token, "0123456789")
		isWord := len(token)-len(word) <= 1 && (word == "o" || containsWord(modelWords, word))
		if !isWord && (i == 0 || !modelVersionPattern().MatchString(token)) {
			return false
		}
	}
	return len(tokens) > 0
}
