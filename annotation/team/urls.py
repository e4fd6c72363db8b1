from django.urls import path

from annotation.team.views import account, team

app_name = "team"
urlpatterns = [
    path("studies/<slug:slug>/team/", team.page, name="study"),
    path("studies/<slug:slug>/team/claim/", team.claim, name="claim"),
    path("studies/<slug:slug>/team/members/", team.add, name="add"),
    path("studies/<slug:slug>/team/members/<int:pk>/", team.change, name="change"),
    path("studies/<slug:slug>/team/invitations/", team.invite, name="invite"),
    path("studies/<slug:slug>/team/invitations/<int:pk>/revoke/", team.revoke, name="revoke"),
    path("studies/<slug:slug>/log/", team.log, name="log"),
    path("invitations/<slug:secret>/", team.accept, name="accept"),
    path("account/", account.page, name="account"),
    path("account/password/", account.password, name="password"),
    path("account/email/", account.email, name="email"),
    path("account/tokens/", account.make_token, name="make_token"),
    path("account/tokens/<int:pk>/revoke/", account.revoke_token, name="revoke_token"),
    path("accounts/", account.administration, name="accounts"),
    path("password/", account.forgotten, name="forgotten"),
    path("password/<slug:uidb64>/<slug:token>/", account.Reset.as_view(), name="reset"),
]
