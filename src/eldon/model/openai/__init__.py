"""Native tool calls on `/v1/chat/completions`, for any server that has them."""
