"""The views that answer: which tokenizer should I ship?"""
