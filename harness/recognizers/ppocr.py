"""PP-OCR's recognizer through RapidOCR: a modern reader that was not built for this benchmark."""

from pathlib import Path
from typing import Any

from torch import Tensor, nn

from .. import files
from ..api import Recognizer
from ..data.tensors import to_pixels
from ..errors import SpecError, WeightsError


class PPOCR(nn.Module):
    """Reads 8-bit BGR crops as they are: no detection, and no classifier that could turn one upside down."""

    def __init__(self) -> None:
        super().__init__()
        try:
            import onnxruntime  # noqa: F401
            import rapidocr
        except ImportError as error:
            raise SpecError(f"ppocr needs an extra ({error}); expected pip install '.[ppocr]'") from error
        model = Path(rapidocr.__file__).with_name("models") / "PP-OCRv6_rec_small.onnx"
        if not model.is_file():
            raise WeightsError(f"{model} is missing; expected the model that rapidocr 3.10 ships")
        self.weights_sha256 = files.sha256(model)
        settings = {
            "Global.use_det": False,
            "Global.use_cls": False,
            "Global.log_level": "error",
            "Rec.model_path": str(model),
            "Rec.rec_batch_num": 1,
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,  # the harness runs a batch on each core
        }
        self._engine = rapidocr.RapidOCR(params=settings)

    def __deepcopy__(self, memo: dict[int, Any]) -> PPOCR:
        """ONNX Runtime's sessions cannot be copied, and may be shared between threads."""
        return self

    def forward(self, images: Tensor) -> list[str]:
        return list(self._engine.recognize_txt(list(to_pixels(images.flip(1)))).txts or ())


RECOGNIZER = Recognizer(PPOCR, "PP-OCRv6", citation="PaddleOCR's PP-OCRv6 (small), run by RapidOCR")
