"""Recall on long chats between a user and an assistant, beside a plain search that keeps everything."""
