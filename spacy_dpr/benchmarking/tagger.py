"""What users would otherwise build: a plain BERT token tagger, in float32."""

from collections.abc import Iterable, Iterator

import spacy
import torch
from spacy.tokens import Doc

from ..architectures.hub import pretrained_folder
from ..errors import require_extra
from ..text.labels import LABELS

BERT = "google-bert/bert-base-chinese"
# Attention's cost grows with length, so chunks are about as long as the component's windows.
_CHUNK = 254
_BUDGET = 2048


class BertTagger:
    """Reads each character once, with no overlap, in batches sorted by length."""

    def __init__(self, name: str, device: torch.device) -> None:
        require_extra("accurate", "transformers")
        from transformers import AutoModelForTokenClassification, AutoTokenizer

        with pretrained_folder(name) as folder:
            self._tokenizer = AutoTokenizer.from_pretrained(folder)
            model = AutoModelForTokenClassification.from_pretrained(
                folder, num_labels=len(LABELS) + 1
            )
        self._model, self._device = model.to(device).eval(), device
        self.make_doc = spacy.blank("zh").make_doc

    @torch.inference_mode()
    def pipe(self, texts: Iterable[str]) -> Iterator[Doc]:
        docs, chunks = [], []
        for text in texts:
            docs.append(self.make_doc(text))
            docs[-1].user_data["marks"] = []
            chunks += [(text[at : at + _CHUNK], at, docs[-1]) for at in range(0, len(text), _CHUNK)]
        encoded = self._tokenizer([chunk[0] for chunk in chunks], return_offsets_mapping=True)
        ids, offsets = encoded["input_ids"], encoded["offset_mapping"]
        order = sorted(range(len(chunks)), key=lambda index: -len(ids[index]))
        while order:
            longest = len(ids[order[0]])
            # Nothing is padded by more than a tenth.
            group = [
                index for index in order[: _BUDGET // longest] if len(ids[index]) >= 0.9 * longest
            ]
            order = order[len(group) :]
            batch = self._tokenizer.pad(
                {"input_ids": [ids[index] for index in group]}, return_tensors="pt"
            )
            labels = self._model(**batch.to(self._device)).logits.argmax(-1).tolist()
            for index, row in zip(group, labels, strict=True):
                _, start, doc = chunks[index]
                pairs = zip(offsets[index], row, strict=False)
                doc.user_data["marks"] += [(start + at, label) for (at, _), label in pairs if label]
        return iter(docs)
