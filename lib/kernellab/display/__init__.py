"""What every picture and verdict is made with: colours, boxes, captions and alt text."""
