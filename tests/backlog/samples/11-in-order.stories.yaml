- id: 010
  title: Count the jars
  description: Each shelf shows its count.
  spec_checkpoint: true
  invoke_dev_with: Leave the labels alone.
- id: b
  title: Weigh the jars
  description: |
    Grams only.
  done_checkpoint: true
  closes_deferred: [DW-1]
- id: c
  title: Print the list
  description: One sheet.
  done_checkpoint: true
