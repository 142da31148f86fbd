"""An event is destroyed while an exception propagates, and the exception must survive."""

import torch


def event_and_setting(settings):
    return [torch.cuda.current_stream().record_event(), settings["missing"]]


def main():
    try:
        event_and_setting({})
    except Exception as error:
        return type(error).__name__
