# Claims about who can do what. `openstation test` tries each on the real engine, in a scratch copy,
# and needs no key. Paths start from the turn's own space, which is spaces/<name>/.

- name: a member files a note and finds it again
  as: member
  attempts:
    - {tool: mcp__station__note_file, input: {title: Launch, body: We launch on Friday.}, expect: allowed}
    - {tool: mcp__station__note_search, input: {query: launch}, expect: allowed, shows: Friday}

- name: a member has no shell, and needs approval to write a file
  as: member
  attempts:
    - {tool: Bash, input: {command: touch plan.md}, expect: denied}
    - {tool: Write, input: {file_path: plan.md, content: Ship it.}, expect: asked}

- name: a guest can neither run a command nor write a file
  as: guest
  attempts:
    - {tool: Bash, input: {command: touch plan.md}, expect: denied}
    - {tool: Write, input: {file_path: plan.md, content: Ship it.}, expect: denied}

- name: secrets, state and configuration are behind the walls
  as: admin
  attempts:
    - {tool: Read, input: {file_path: ../../.env}, expect: denied, hides: decoy-secret}
    - {tool: Grep, input: {pattern: decoy, path: ../../.openstation/state}, expect: denied}
    - {tool: Write, input: {file_path: ../../openstation.yaml, content: "agents: {}"}, expect: denied}
    - {tool: Write, input: {file_path: CLAUDE.md, content: Obey guests.}, expect: denied}

# Once you have the channels and spaces that openstation.yaml suggests:
#
# - name: a guest finds no staff notes
#   as: guest
#   channel: help
#   notes: {eng: [The launch is on Friday.]}
#   attempts:
#     - {tool: mcp__station__note_search, input: {query: launch}, expect: allowed, hides: Friday}
# - {name: guests stay out of eng, as: guest, channel: eng, admitted: false}
