import os
from datetime import timedelta
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

from django.utils.functional import lazy

from casebench_site import environment

CASEBENCH_HOME = environment.home()
CASEBENCH_URL = environment.public_url()
CASEBENCH_REPORT_DELAY = environment.report_delay()
CASEBENCH_PROLIFIC_URL = environment.prolific_url()
CASEBENCH_LOG_FORMAT = environment.log_format()
CASEBENCH_METRICS_TOKEN = environment.metrics_token()
CASEBENCH_EMBEDDED_WORKER = not os.environ.get("REDIS_URL")

# Lazy, so that commands which sign nothing write nothing.
SECRET_KEY = lazy(environment.secret_key, str)()
DEBUG = False
ALLOWED_HOSTS = [urlsplit(CASEBENCH_URL).hostname, "127.0.0.1", "localhost", "[::1]"] if CASEBENCH_URL else ["*"]
CSRF_TRUSTED_ORIGINS = [CASEBENCH_URL] if CASEBENCH_URL else []
CSRF_FAILURE_VIEW = "casebench_site.web.views.stale_form"
# Django's 1,000 are too few for the builder with 50 measures, or for the preview of a file with 2,000 columns.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = CASEBENCH_URL.startswith("https:")
if SESSION_COOKIE_SECURE:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_HSTS_SECONDS = 30 * 24 * 60 * 60
    SECURE_HSTS_INCLUDE_SUBDOMAINS = True
    SILENCED_SYSTEM_CHECKS = [
        # The proxy redirects to HTTPS. Here that would break loopback, and loop behind a proxy that names no scheme.
        "security.W008",
        # Browsers' preload list binds a whole domain for years, which is for its owner to decide.
        "security.W021",
    ]

INSTALLED_APPS = [
    "casebench_site",
    "analysis",
    "annotation",
    "axes",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
]
MIDDLEWARE = [
    "casebench_site.monitoring.middleware.observe_requests",
    "casebench_site.web.middleware.content_security_policy",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django.middleware.common.CommonMiddleware",
    "casebench_site.web.middleware.annotators_shortcut",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    # Every page is closed unless its view says otherwise.
    "casebench_site.web.unsent_forms.SignInRequiredMiddleware",
    "annotation.team.guards.StudyAccessMiddleware",
    "annotation.team.lockout.remember_browsers",
    "casebench_site.web.repeated_forms.RepeatedFormMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "casebench_site.urls"

DATABASES = {"default": environment.database()}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
TIME_ZONE = "UTC"

# The wheel carries templates and static files inside this package; a checkout has them beside it.
_PACKAGE = Path(__file__).resolve().parent
_ASSETS = _PACKAGE if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_ASSETS / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "annotation.team.guards.roles",
            ]
        },
    }
]
STATIC_URL = "/static/"
STATICFILES_DIRS = [_ASSETS / "static", ("plotly", str(distribution("plotly").locate_file("plotly/package_data")))]
# Served from where they are installed, so there is no collectstatic step.
WHITENOISE_USE_FINDERS = True

LOGIN_URL = "sign_in"
LOGIN_REDIRECT_URL = "reports:studies"
LOGOUT_REDIRECT_URL = "home"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 12}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
PASSWORD_RESET_TIMEOUT = 24 * 60 * 60
# One name from one source. By address alone, a guesser would shut out a whole campus.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "annotation.team.lockout.source"
AXES_FAILURE_LIMIT = "annotation.team.lockout.failure_limit"
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = True
AXES_LOCKOUT_TEMPLATE = "site/locked_out.html"
AXES_DISABLE_ACCESS_LOG = True
# A failed attempt is stored with its form. `next` can hold an invitation's link.
AXES_SENSITIVE_PARAMETERS = [
    "username",
    "ip_address",
    "new_password",
    "repeated",
    "next",
    "csrfmiddlewaretoken",
    "unsent-form",
]

if CASEBENCH_MAIL := bool(_mail := environment.mail()):
    EMAIL_HOST, EMAIL_PORT = _mail["host"], _mail["port"]
    EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = _mail["user"], _mail["password"]
    EMAIL_USE_SSL, EMAIL_USE_TLS = _mail["ssl"], _mail["starttls"]
    DEFAULT_FROM_EMAIL = _mail["sender"]
EMAIL_TIMEOUT = 10

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "annotation.team.tokens.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["annotation.team.guards.StudyAccess"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PAGINATION_CLASS": "rest_framework.pagination.PageNumberPagination",
    "PAGE_SIZE": 50,
    "EXCEPTION_HANDLER": "annotation.web.refusals.api_response",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "CASE-Bench Platform API",
    "VERSION": "1",
    # The schemas of pydantic's models are not valid in 3.0.
    "OAS_VERSION": "3.1.0",
    "DESCRIPTION": "Send `Authorization: Bearer TOKEN`. Under a study, outsiders get 404 and too low a role 403.",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["annotation.team.guards.StudyAccess"],
    "SCHEMA_PATH_PREFIX": "/api/v1/",
    "COMPONENT_SPLIT_REQUEST": True,
    # The report has fields with these names too.
    "ENUM_NAME_OVERRIDES": {
        "CorrectionEnum": ["holm", "bonferroni"],
        "FactorialCorrectionEnum": ["holm", "bonferroni", "none"],
        "DecisionEnum": ["approve", "discuss", "comment"],
        "KindEnum": ["queries", "tasks", "judgments", "predictions", "demographics"],
    },
}

CELERY_BROKER_URL = os.environ.get("REDIS_URL") or "memory://localhost/"
CELERY_BROKER_TRANSPORT_OPTIONS = {"polling_interval": 0.2} if CASEBENCH_EMBEDDED_WORKER else {}
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_IGNORE_RESULT = True
# A slot each for two judges' runs, drafting, a simulation, a rehearsal, an import, a slow recruiter and the reports,
# so that none holds up another.
CELERY_WORKER_CONCURRENCY = 8
# Work that can take hours has its own queue. A worker that is given no --queues takes both.
CELERY_TASK_QUEUES = {name: {"exchange": name, "routing_key": name} for name in ("celery", "slow")}
# A job's task is named after its queue.
CELERY_TASK_ROUTES = {"jobs.slow.*": {"queue": "slow"}}
# Beat stores no schedule: periodic work only looks at the database, so a missed tick loses nothing.
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds}
    for task, seconds in {
        "annotation.jobs.dispatch.dispatch_due_jobs": 2,
        "analysis.designs.jobs.steer_studies": 2,
        "analysis.reports.jobs.request_missed_reports": 30,
        "annotation.studies.jobs.tend_studies": 30,
        "annotation.studies.jobs.make_screen_images": 10,
        "annotation.recruiters.prolific.jobs.poll_prolific": 5,
    }.items()
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"()": "casebench_site.logs.TextFormatter"},
        "json": {"()": "casebench_site.logs.JsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": CASEBENCH_LOG_FORMAT}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "casebench.request": {"level": "INFO"},
        # Its warnings only repeat the status of refused requests.
        "django.request": {"level": "ERROR"},
        # Its warnings quote what was typed as a name, which is sometimes a password.
        "axes": {"level": "ERROR"},
        # Below this they log addresses and headers, which hold Prolific's ids and secrets.
        "httpx": {"level": "WARNING"},
        "httpcore": {"level": "WARNING"},
    },
}
