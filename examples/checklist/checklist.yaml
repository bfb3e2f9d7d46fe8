description: A morning checklist of this machine

triggers:
  - startup: {cooldown: 1h}
  - cron: "0 7 * * MON-FRI"

steps:
  # Plain commands cost nothing, and run side by side.
  - id: disk
    run: df -h /
  - id: load
    needs: []
    run: cat /proc/loadavg 2>/dev/null || uptime    # slim containers have no uptime, and macOS no /proc

  - id: review
    needs: [disk, load]
    agent:
      instructions: BOOT.md
      context:
        disk: ${{ steps.disk.text }}
        load: ${{ steps.load.text }}
      tools: [terminal]
    expect: {called: [terminal]}    # a report without a look of its own fails

  - id: report
    notify:
      to: stdout
      title: Morning checklist
      message: ${{ steps.review.text }}
