from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from annotation.collection import screen_images
from annotation.models import Image


@login_not_required
@require_safe
@cache_control(private=True, max_age=3600)
def image(request: HttpRequest, digest: str) -> HttpResponse:
    """The copy for screens. Its address is the original's hash, so only someone who was shown it can ask for it."""
    try:
        copy = screen_images.copy_of(digest)
    except Image.DoesNotExist:
        raise Http404 from None
    return HttpResponse(bytes(copy.content), content_type=f"image/{copy.format}")
