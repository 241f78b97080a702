name: Tallow

on:
  schedule:
    - cron: "17 1 * * 1-5"
  workflow_dispatch:
    inputs:
      arguments:
        description: 'Arguments for tallow, such as: answer "Use SQLite". Empty does the night''s work.'

permissions:
  contents: write
  pull-requests: write

concurrency: tallow

jobs:
  stories:
    runs-on: ubuntu-24.04
    timeout-minutes: 330
    env:
      GH_TOKEN: ${{ github.token }}
      GH_REPO: ${{ github.repository }}
    steps:
      - name: Install
        env:
          TALLOW_SOURCE: ${{ vars.TALLOW_SOURCE }}
        run: |
          sudo apt-get update && sudo apt-get install -y bubblewrap socat
          # Claude Code's sandbox needs user namespaces, which Ubuntu restricts.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          npm install --global @anthropic-ai/claude-code
          pipx install "$TALLOW_SOURCE"

      - name: Restore the state
        id: restore
        uses: actions/cache/restore@v4
        with:
          path: &state |
            ~/project
            ~/.local/share/tallow
            ~/.claude/projects
          key: tallow-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: tallow-

      - name: Update the clone
        run: |
          gh auth setup-git
          git config --global user.name "github-actions[bot]"
          git config --global user.email "41898282+github-actions[bot]@users.noreply.github.com"
          [ -d ~/project ] || git clone "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" ~/project
          cd ~/project
          # A branch that was pushed, and has since been deleted there, is given up here too.
          git remote prune --dry-run origin | sed -n 's|.*\] origin/||p' | xargs -r git branch -D || true
          git pull --ff-only --prune

      - name: Work
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          TALLOW_NOTIFY_URLS: ${{ secrets.TALLOW_NOTIFY_URLS }}
          ARGUMENTS: ${{ inputs.arguments }}
        run: |
          cd ~/project
          xargs tallow <<<"${ARGUMENTS:-schedule run --now --until $(date -d '5 hours' +%H:%M)}"

      - name: Report
        if: always()
        run: |
          cd ~/project
          tallow stop || true
          tallow prune --older-than 7
          tallow report --markdown >>"$GITHUB_STEP_SUMMARY" || true

      - name: Save the state
        if: always() && steps.restore.outcome == 'success'
        uses: actions/cache/save@v4
        with:
          path: *state
          key: ${{ steps.restore.outputs.cache-primary-key }}
